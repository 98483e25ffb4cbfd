// Colours SQL. A token that it gets wrong only has the wrong colour.
import { h } from "./dom.js";

const KEYWORDS = new Set(
  `all alter and anti as asc asof begin between by cascade case cast comment create cross dead default
  delete desc describe distinct downstream drop dynamic else end except execute exists explain false
  filter for freshness from full function group having if ilike immutable in inner insert intersect
  interval into is job join key lateral left letters like limit matched materialized merge metadata not
  null of offset on or order outer over overwrite partition primary qualify recursive refresh
  refresh_mode replace replay resume right schedule schema select semi set show suspend table tables
  target_lag task temporary then true truncate try_cast union unnest update use using values verify
  view virtual watermark when where window with`.split(/\s+/),
);

const TOKEN =
  /(?<comment>--.*|\/\*[^]*?(?:\*\/|$))|(?<string>'[^']*'?)|"[^"]*"?|`[^`]*`?|(?<number>\d[\d.]*)|[\p{L}_][\p{L}\p{N}_]*|\s+|[^]/gu;
const LONGEST_COLOURED = 50_000;

/** @param {string} text @param {number} [faultAt] an index in the token to mark as wrong */
export function highlight(text, faultAt = -1) {
  if (text.length > LONGEST_COLOURED) return text;
  return [...text.matchAll(TOKEN)].map(({ 0: token, index, groups = {} }) => {
    const kind =
      Object.keys(groups).find((name) => groups[name]) ??
      (KEYWORDS.has(token.toLowerCase()) && "keyword");
    if (index <= faultAt && faultAt < index + token.length) return h("span.fault", null, token);
    return kind ? h("span", { class: `sql-${kind}` }, token) : token;
  });
}

/** @param {string} label @param {string} text */
export function codeBlock(label, text) {
  return h("pre.code", { tabindex: 0, role: "region", "aria-label": label }, highlight(text));
}
