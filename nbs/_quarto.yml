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
      - section: The course
        contents:
          - auto: "/[0-9]*.ipynb"
      - auto: guides
      - reference.qmd
      - auto: ranker
      - auto: internals
      - auto: benchmarks
