-- Links inline code such as `auc`, `Ranker(drop=…)`, `ranker.rank` or `kddnb fit` to its entry.
-- Only the site has the references and the archive, so a notebook names them and this links them.
if not quarto.doc.is_format("html") then return {} end

-- nbdev has written both references before Quarto starts. Their anchors are the names to link.
local function entries(page)
  local file = assert(io.open(quarto.project.directory .. page))
  local targets = {}
  for anchor in file:read("a"):gmatch("` {#([%w_.-]+)") do
    targets[anchor] = page .. "#" .. anchor
  end
  file:close()
  return targets
end

local names = entries("/reference.qmd")
local commands = entries("/site/commands.qmd")

local REFERENCES = { python = "/reference.qmd", ["command-line"] = "/site/commands.qmd" }

local function link_references(words)
  for i = #words - 2, 1, -1 do
    local page = words[i].t == "Str" and REFERENCES[words[i].text:lower()]
    local stop = page and words[i + 2].t == "Str" and words[i + 2].text:match("^reference(%p?)$")
    if stop then
      words[i] = pandoc.Link(words[i].text .. " reference", page)
      words[i + 1] = pandoc.Str(stop)
      words:remove(i + 2)
    end
  end
  return words
end

local function target_of(code)
  if code == "kddnb.zip" then return "/kddnb.zip" end
  local command = code:match("^kddnb (%l+)")
  if command then return commands[command] end
  local name = code:gsub("%(.*%)$", ""):gsub("^kddnb%.", ""):gsub("^ranker%.", "Ranker.")
  return names[name]
end

local function leave(element) return element, false end

return {{
  traverse = "topdown",
  Meta = leave,
  Header = leave,
  Link = leave,
  Span = leave, -- the sidebar's titles
  Inlines = link_references,
  Code = function(code)
    local target = target_of(code.text)
    if target and not code.classes:includes("parameter") then
      return pandoc.Link({ code }, target), false
    end
  end,
}}
