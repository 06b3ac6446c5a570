"""The real tables, as `X, y`, for tests that have the `real_data` folder."""

from kddnb import load_kdd09, load_ucsd09, read_table


def real_table(folder, name):
    if name == "kdd09":
        kdd = load_kdd09(folder)
        return kdd.data, kdd.targets["churn"]
    if name == "ucsd09":
        ucsd = load_ucsd09(1, folder)
        return ucsd.data, ucsd.target
    table = read_table(max((folder / name).glob("*.csv"), key=lambda path: path.stat().st_size))
    target = {"telco": "Churn", "hmeq": "BAD", "bank": "y", "amazon": "ACTION"}[name]
    return table.drop(columns=target), table[target]
