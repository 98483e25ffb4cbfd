// What the browser keeps for us. It may refuse, and the console then only forgets at a reload.

/** @param {() => Storage} area */
function keeper(area) {
  return {
    /** @param {string} key */
    get(key) {
      try {
        return area().getItem(`freshet.${key}`);
      } catch {
        return null;
      }
    },
    /** @param {string} key @param {string | null} value */
    set(key, value) {
      try {
        if (value === null) area().removeItem(`freshet.${key}`);
        else area().setItem(`freshet.${key}`, value);
      } catch {
        // It is full, or switched off.
      }
    },
  };
}

/** Ends with the tab: for the token, and for SQL, which may hold secrets. */
export const forTab = keeper(() => sessionStorage);
export const forGood = keeper(() => localStorage);
