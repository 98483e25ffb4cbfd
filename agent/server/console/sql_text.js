// The only way in which the console puts a name or a value into SQL.

/** Backticks, since in some dialects "text" is a string. @param {string} name */
const quoteName = (name) => `\`${name.replaceAll("`", "``")}\``;

/** @param {string | number | string[]} value */
function quote(value) {
  if (Array.isArray(value)) return value.map(quoteName).join(".");
  return typeof value === "number" ? String(value) : `'${value.replaceAll("'", "''")}'`;
}

/**
 * A template in which a string becomes a literal, and an array a qualified name.
 * @param {TemplateStringsArray} pieces
 * @param {(string | number | string[])[]} values
 */
export function sql(pieces, ...values) {
  return pieces.reduce((text, piece, index) => text + quote(values[index - 1]) + piece);
}
