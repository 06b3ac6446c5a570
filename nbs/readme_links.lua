-- README.md is made from index.ipynb but lives one folder up, so its relative links need "nbs/".
if not quarto.doc.is_format("gfm") then return {} end

local function from_the_top(target)
  if target:match("^%a+:") or target:match("^#") then return target end
  if target:match("^%.%./") then return target:sub(4) end
  return "nbs/" .. target
end

return {{
  Link = function(link) link.target = from_the_top(link.target); return link end,
  Image = function(image) image.src = from_the_top(image.src); return image end,
}}
