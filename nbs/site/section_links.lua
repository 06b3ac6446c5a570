-- A notebook links to a section as JupyterLab names it: "#The-plain-version". The site's anchors
-- are Pandoc's: "#the-plain-version".
if not (quarto.doc.is_format("html") and quarto.doc.input_file:match("%.ipynb$")) then return {} end

function Link(link)
  local page, section = link.target:match("^([^:#]*)#(.+)$")
  if page and (page == "" or page:match("%.ipynb$")) then
    local heading = section:gsub("%-", " ")
    link.target = page .. "#" .. pandoc.read("# " .. heading).blocks[1].identifier
    return link
  end
end
