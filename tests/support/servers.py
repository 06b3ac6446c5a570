"""Start PostgreSQL or MariaDB in a temporary folder, where it listens on a private socket alone."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pymysql


class NotInstalled(Exception):
    pass


def find_program(name, package):
    debian = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *map(str, debian)]))
    if found is None or os.name == "nt":
        raise NotInstalled(f"needs {name} and Unix sockets: install {package}")
    return Path(found)


@contextmanager
def private_folder():
    """A folder that only a server's user can enter, and how to run a program as that user."""
    with TemporaryDirectory(prefix="kddnb", dir="/tmp") as folder:  # a socket's path must be short
        user = {"user": "nobody"} if os.geteuid() == 0 else {}  # neither server runs as root
        if user:
            shutil.chown(folder, **user)
        yield Path(folder), {"cwd": folder, **user}


@contextmanager
def serving(command, options, connect, stop):
    """Run a server until the block ends, and give a connection as soon as it takes one."""
    log = Path(options["cwd"], "log")
    with (
        log.open("w") as out,
        subprocess.Popen(command, stdout=out, stderr=out, **options) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while True:
                try:
                    connection = connect()
                    break
                except (psycopg.OperationalError, pymysql.OperationalError) as error:
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(
                            f"The server did not start:\n{log.read_text()}"
                        ) from error
                    time.sleep(0.1)
            with closing(connection):
                yield connection
        finally:
            server.send_signal(stop)


@contextmanager
def postgres():
    initdb = find_program("initdb", "postgresql")
    with private_folder() as (folder, options):
        settings = [
            "--username=test",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run(
            [initdb, "data", *settings], check=True, stdout=subprocess.DEVNULL, **options
        )
        command = [initdb.with_name("postgres"), "-D", "data", "-k", folder, "-h", "", "-F"]

        def connect():
            return psycopg.connect(
                host=str(folder), user="test", dbname="postgres", autocommit=True
            )

        with serving(command, options, connect, stop=signal.SIGQUIT) as connection:
            yield connection


@contextmanager
def mariadb():
    program = find_program("mariadbd", "mariadb-server-core")
    with private_folder() as (folder, options):
        socket = str(folder / "socket")
        command = [program, "--no-defaults", f"--datadir={folder}", f"--socket={socket}"]
        # An empty folder has no accounts. The folder's permissions keep others out.
        command += ["--skip-networking", "--skip-grant-tables", "--innodb-log-file-size=8M"]

        def connect():
            return pymysql.connect(unix_socket=socket, user="test", autocommit=True)

        with serving(command, options, connect, stop=signal.SIGKILL) as connection:
            connection.query("CREATE DATABASE main CHARACTER SET utf8mb4")
            connection.select_db("main")
            yield connection
