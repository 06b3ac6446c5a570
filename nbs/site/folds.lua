-- A page should open with its question, so a cell of imports starts folded. So does the answer to
-- an exercise, with its output.
if not quarto.doc.is_format("html") then return {} end

local function fold_imports(code)
  local imports = code.text:match("^import ") or code.text:match("^from ")
  if imports and code.classes:includes("cell-code") then
    code.attributes["code-fold"] = "true"
    code.attributes["code-summary"] = "Imports"
    return code
  end
end

local function fold_answer(cell)
  local code = cell.content[1]
  local is_code = cell.classes:includes("cell") and code and code.t == "CodeBlock"
  if not (is_code and code.text:match("^# Answer")) then return end
  -- Quarto reads a cell's options only at its very top, which "# Answer" has taken.
  local alt = code.text:match('\n#| fig%-alt: "([^\n]*)"')
  code.text = code.text:gsub("\n#| fig%-alt: [^\n]*", ""):gsub("^# Answer\n", "")
  cell.content[1] = code
  cell = cell:walk({
    Image = function(image)
      image.attributes["fig-alt"] = alt or image.attributes["fig-alt"]
      return image
    end,
  })
  local opening = pandoc.RawBlock("html", '<details class="answer"><summary>Answer</summary>')
  return { opening, cell, pandoc.RawBlock("html", "</details>") }
end

return { { CodeBlock = fold_imports }, { Div = fold_answer } }
