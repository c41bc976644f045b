// Code in a link. It follows the #, which a browser sends to no server: JSON, compressed with zlib, in base64url.

import { areTexts } from "./store.js";

export const MOST_BYTES = 200_000;
const TOO_LONG = `A link holds at most ${MOST_BYTES / 1000} kB of code.`;

export async function encode({ kernel, python }) {
  const json = new Blob([JSON.stringify({ kernel, python })]);
  if (json.size > MOST_BYTES) throw new Error(`${TOO_LONG} Press Download, and send the file.`);
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const base64 = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(""));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function decode(code) {
  let size = 0;
  const bounded = new TransformStream({
    transform(chunk, stream) {
      if ((size += chunk.length) > MOST_BYTES) throw new Error(TOO_LONG);
      stream.enqueue(chunk);
    },
  });
  try {
    const packed = Uint8Array.from(atob(code.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));
    const texts = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(bounded)).json();
    // A text box holds no carriage return, and the code must not seem edited for the lack of one.
    if (areTexts(texts)) return { kernel: texts.kernel.replace(/\r\n?/g, "\n"), python: (texts.python ?? "").replace(/\r\n?/g, "\n") };
  } catch {
    // Said below.
  }
  throw new Error(size > MOST_BYTES ? TOO_LONG : "This link is damaged, perhaps cut short in a message. Ask for it again.");
}
