// Splits CUDA C++ and Python into tokens, for the editor and for the listing that stands in for it.

import { cpp } from "./codemirror/clike.js";
import { python } from "./codemirror/python.js";
import { StringStream } from "./codemirror/streamparser.js";

const BUILT_IN = /^(threadIdx|blockIdx|blockDim|gridDim|warpSize)$/;
const KEYWORD = /^(__\w+__|dim3|__half2?|half2?|(u?(char|short|int|long)|float|double)[1-4])$/;

const cuda = {
  ...cpp,
  token(stream, state) {
    const style = cpp.token(stream, state);
    if (style === "comment" || style === "string") return style;
    return BUILT_IN.test(stream.current()) ? "builtin" : KEYWORD.test(stream.current()) ? "keyword" : style;
  },
};

export const MODES = { kernel: cuda, python };

// Pygments' class for each style, which colours.css colours.
const CLASSES = { keyword: "k", type: "k", atom: "k", builtin: "nb", meta: "cp", string: "s", number: "m", comment: "c", def: "nf" };

/** For each line, its pieces as [text, class]. */
export function tokens(name, lines) {
  const state = MODES[name].startState(4);
  return lines.map((line) => {
    const pieces = [];
    for (const stream = new StringStream(line, 4, 4); !stream.eol(); stream.start = stream.pos) {
      const style = MODES[name].token(stream, state);
      pieces.push([stream.current(), CLASSES[style] ?? ""]);
    }
    return pieces;
  });
}
