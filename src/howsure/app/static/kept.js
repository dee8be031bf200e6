// The work that this browser keeps. Each tab returns to its own, and a new tab to the latest.
// A browser may refuse to keep things, as when its disk is full. The pages then work without.

const MOST_TABLES = 5;

function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

export const recall = (key) => attempt(() => JSON.parse(sessionStorage.getItem(key) ?? localStorage.getItem(key)));

export function keep(key, value) {
  attempt(() => [sessionStorage, localStorage].forEach((store) => store.setItem(key, JSON.stringify(value))));
}

export function forget(key) {
  attempt(() => [sessionStorage, localStorage].forEach((store) => store.removeItem(key)));
}

// A table and its answer are too large for those stores, so each table has a cache of its own.

/** Whether it could be kept. */
export async function keepLarge(table, part, content) {
  try {
    await (await caches.open(table)).put(`/kept/${part}`, new Response(content));
    for (const old of (await caches.keys()).slice(0, -MOST_TABLES)) await caches.delete(old);
    return true;
  } catch {
    return false;
  }
}

export async function recallLarge(table, part) {
  try {
    return await (await caches.match(`/kept/${part}`, { cacheName: table })).blob();
  } catch {
    return null;
  }
}

export async function forgetTables() {
  for (const table of await caches.keys().catch(() => [])) await caches.delete(table);
}
