// One build serves both module systems, so a program that mixes them has one `App` and one set of error classes.
export * from "./index.js";
