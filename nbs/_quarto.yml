# nbdev copies nbs/ to _proc/ and renders it there. The site's own files are in site/.
project:
  type: website
  output-dir: _docs
  resources: [site/*.js]
  post-render:
    - python ../nbs/site/search_index.py
    - python ../nbs/site/source_archive.py

# The default theme and MathML need no font or script from another site.
format:
  html:
    theme: default
    html-math-method: mathml
    css: site/styles.css
    include-after-body: site/scripts.html
    toc: true
    grid:
      sidebar-width: 280px
      body-width: 900px
      margin-width: 170px

filters:
  - site/folds.lua
  - site/section_links.lua
  - site/link_names.lua
  - site/offline.lua
  - site/readme.lua

# nbdev insists on writing nbdev.yml, which is for a site with a known address. We do not read it.
website:
  title: kddnb
  # Previous and next are for the course: each folder's _metadata.yml turns them off, and they do
  # not cross a dividing line in the sidebar.
  page-navigation: true
  search: false # site/search_box.js puts Pagefind's box in the pinned header
  navbar:
    pinned: true
    background: light
  sidebar:
    style: docked
    pinned: true
    collapse-level: 1
    contents:
      - text: Home
        href: index.ipynb
      - text: "---"
      - reference.qmd
      - site/commands.qmd
      - section: Guides
        href: guides/index.ipynb
        contents:
          - auto: "guides/*.ipynb"
      - text: "---"
      - section: Ranking rare events
        expanded: true
        contents: [auto: "/0[1-6]_*.ipynb"]
      - section: The KDD paper
        expanded: true
        contents: [auto: "/0[7-9]_*.ipynb", auto: "/1[0-9]_*.ipynb"]
      - section: The UCSD paper
        expanded: true
        contents: [auto: "/2[0-4]_*.ipynb"]
      - section: Towards Ranker
        expanded: true
        contents: [auto: "/25_*.ipynb"]
      - text: "---"
      - section: How Ranker works
        contents:
          - auto: "ranker/*.ipynb"
      - section: Internals
        href: internals/index.ipynb
        contents:
          - { section: data, contents: [auto: "internals/data/*.ipynb"] }
          - { section: datasets, contents: [auto: "internals/datasets/*.ipynb"] }
          - { section: metrics, contents: [auto: "internals/metrics/*.ipynb"] }
          - { section: history, contents: [auto: "internals/history/*.ipynb"] }
          - { section: features, contents: [auto: "internals/features/*.ipynb"] }
          - { section: models, contents: [auto: "internals/models/*.ipynb"] }
          - { section: ensemble, contents: [auto: "internals/ensemble/*.ipynb"] }
          - { section: model_selection, contents: [auto: "internals/model_selection/*.ipynb"] }
          - { section: papers, contents: [auto: "internals/papers/*.ipynb"] }
          - { section: The package itself, contents: [auto: "internals/package/*.ipynb"] }
      - section: Benchmarks
        href: benchmarks/index.ipynb
        contents:
          - auto: "benchmarks/*.ipynb"
