// Values that outlive the page. Where the browser forbids storage, they last until a reload.

const inMemory = new Map();

/** `area` is "localStorage", which all tabs share, or "sessionStorage". */
export function stored(key, area = "localStorage") {
  const get = () => {
    try {
      return inMemory.has(key) ? inMemory.get(key) : JSON.parse(window[area].getItem(key));
    } catch {
      return null;
    }
  };
  const set = (value) => {
    inMemory.set(key, value);
    try {
      window[area].removeItem(key); // or older text would stand in for one that does not fit
      if (value !== null) window[area].setItem(key, JSON.stringify(value));
      inMemory.delete(key);
    } catch {
      // It stays in memory.
    }
  };
  return { get, set };
}

export function storedKeys(prefix) {
  const keys = new Set(inMemory.keys());
  try {
    for (const key of Object.keys(localStorage)) keys.add(key);
  } catch {
    // Storage is forbidden.
  }
  return [...keys].filter((key) => key.startsWith(prefix));
}

export const isOnlyInMemory = (key) => inMemory.has(key);
