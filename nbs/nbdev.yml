project:
  output-dir: _docs

website:
  title: "kddnb"
  site-url: "/"
  description: "A book that runs: rank customers and transactions with a model that a person can read"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
