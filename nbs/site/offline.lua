-- Quarto takes any HTML output, even a DataFrame, for a widget, and loads jQuery and RequireJS
-- from a CDN. The book has no widgets.
function Meta(meta)
  meta["header-includes"] = meta["header-includes"] and meta["header-includes"]:map(function(blocks)
    return blocks:walk({
      RawBlock = function(raw)
        raw.text = raw.text:gsub('<script src="https://cdn%.jsdelivr%.net/[^>]*></script>', "")
        raw.text = raw.text:gsub("<script [^>]*>define%('jquery'.-</script>", "")
        return raw
      end,
    })
  end)
  return meta
end
