// Where the user is, kept after the # of the address, so that links and the Back button work.

/** @param {string[]} parts */
export const linkTo = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

/** @param {{ kind: string, path: string[] }} node @param {string[]} tab */
export const linkToNode = ({ kind, path }, ...tab) =>
  linkTo(kind === "job" ? "job" : "table", ...path, ...tab);

export function currentRoute() {
  const parts = location.hash.replace(/^#\/?/, "").split("/");
  try {
    return parts.map(decodeURIComponent);
  } catch {
    return parts;
  }
}
