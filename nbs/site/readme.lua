-- README.md is made from index.ipynb but lives one folder up, so its relative links need "nbs/".
if not quarto.doc.is_format("gfm") then return {} end

local function from_the_top(target)
  if target:match("^%a+:") or target:match("^#") then return target end
  return "nbs/" .. target
end

function Link(link)
  link.target = from_the_top(link.target)
  return link
end

function RawInline(html)
  html.text = html.text:gsub('src="(.-)"', function(src) return 'src="' .. from_the_top(src) .. '"' end)
  return html
end
