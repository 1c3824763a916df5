// The token leaves the address bar at once, and lasts as long as the tab.

if (location.hash) sessionStorage.token = location.hash.slice(1);
history.replaceState(null, "", "/");
addEventListener("hashchange", () => location.reload());

export const token = sessionStorage.token ?? "none";
export const authorization = `Bearer ${token}`;
