// A hook of Node's loader, by which `import` of a harness gives the real module with some names replaced.
let harness, names;

export function initialize(data) {
  ({ harness, names } = data);
}

export async function resolve(specifier, context, next) {
  const found = await next(specifier, context);
  if (specifier !== harness || context.conditions.includes("require")) return found;
  const real = JSON.stringify(found.url);
  const source = `import * as library from ${real}; export * from ${real};
    export const { ${names} } = globalThis[Symbol.for("perfgate.adapt")](library);`;
  return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
}
