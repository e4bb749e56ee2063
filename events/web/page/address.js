// The address holds all that a view shows, so that any screen can be linked to.

export const params = () => Object.fromEntries(new URLSearchParams(location.search));

// href returns the address of a view of the current stack. Blank values are left out.
export function href(path, values = {}) {
  const pairs = Object.entries({ stack: params().stack, ...values }).filter(([, value]) => value != null && value !== "");
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path;
}

// here returns the current address with some parameters changed, on its first page.
export const here = (values) => href(location.pathname, { ...params(), page: null, ...values });
