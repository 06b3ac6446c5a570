-- README.md is made from index.ipynb but lives one folder up, so its relative links need "nbs/".
if not quarto.doc.is_format("gfm") then return {} end

local function from_the_top(target)
  if target:match("^%a+:") or target:match("^#") then return target end
  return "nbs/" .. target
end

function Link(link)
  if link.target:match("%.qmd") then return link.content end -- a page that only the site has
  link.target = from_the_top(link.target)
  return link
end

function Image(image)
  image.src = from_the_top(image.src)
  image.caption = image.attributes["fig-alt"] or image.caption
  image.attributes["fig-alt"] = nil
  return image
end
