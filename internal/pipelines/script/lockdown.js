// @ts-check
// Freezes everything that a script can reach and did not make itself. It runs once in each runtime.
"use strict";
(() => {
  /** @type {Set<unknown>} */
  const reachable = new Set([
    globalThis,
    // No global leads to the prototypes of these.
    function* () {}, async function () {}, (function* () {})(), (function () { return arguments; })(),
    [].values(), new Map().values(), new Set().values(), ""[Symbol.iterator](), "".matchAll(/x/g),
  ]);

  // A frozen member cannot be assigned in the objects that inherit it either, as in record.valueOf = 1
  // or this.name = "MyError". A setter lets them have their own.
  const errors = [Error, AggregateError, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
  for (const { prototype } of [Object, ...errors]) {
    for (const [name, { value, writable }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
      if (!writable) continue;
      reachable.add(value);
      Object.defineProperty(prototype, name, {
        get: () => value,
        set(own) { Reflect.defineProperty(this, name, { value: own, writable: true, enumerable: true, configurable: true }); },
      });
    }
  }

  for (const object of reachable) {
    if (Object(object) !== object) continue;
    reachable.add(Object.getPrototypeOf(Object.freeze(object)));
    for (const key of Reflect.ownKeys(/** @type {object} */ (object))) {
      const { value, get, set } = Object.getOwnPropertyDescriptor(object, key) ?? {};
      reachable.add(value).add(get).add(set);
    }
  }
})();
