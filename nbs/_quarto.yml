project:
  type: website
  output-dir: _docs

# The default theme and MathML need no font or script from another site.
format:
  html:
    theme: default
    html-math-method: mathml
    css: styles.css
    toc: true
    code-overflow: scroll
    grid:
      sidebar-width: 290px
      body-width: 900px
      margin-width: 200px

filters: [fold_imports.lua, offline.lua, readme_links.lua]

# nbdev insists on writing nbdev.yml, which is for a site with a known address. We do not read it.
website:
  title: kddnb
  page-navigation: true
  sidebar:
    style: docked
    search: true
    collapse-level: 1
    contents:
      - text: kddnb
        href: index.ipynb
      - section: Start here
        contents:
          - auto: "/0[0-4]*.ipynb"
      - section: Look it up
        contents:
          - auto: "/0[5-8]*.ipynb"
          - reference.qmd
      - section: 0. Tools
        contents:
          - auto: "/09*.ipynb"
      - section: 1. Data
        contents:
          - auto: "/1*.ipynb"
      - section: 2. Metrics
        contents:
          - auto: "/2*.ipynb"
      - section: 3. Features
        contents:
          - auto: "/3*.ipynb"
      - section: 4. Models
        contents:
          - auto: "/4*.ipynb"
      - section: 5. Ensembles
        contents:
          - auto: "/5*.ipynb"
      - section: 6. Results
        contents:
          - auto: "/6*.ipynb"
      - section: 7. The Ranker
        contents:
          - auto: "/7*.ipynb"
      - section: 8. Papers and benchmarks
        contents:
          - auto: "/8*.ipynb"
      - section: 9. Command line and package
        contents:
          - auto: "/9*.ipynb"
