// A script can forge any message from its worker, so its reply is rebuilt from the fields that may be there.

const MOST = 300;
const trusted = new WeakSet();

/** Whether an output came from a worker that has run none of a reader's Python. */
export const isTrusted = (output) => trusted.has(output);

export function checked(reply, isFromACheck) {
  if (isFromACheck) {
    for (const output of reply.outputs) trusted.add(output);
    return reply;
  }
  const whole = (number) => (Number.isSafeInteger(number) && number > 0 ? number : 1);
  const marks = reply.marks.slice(0, MOST).map(({ box, line, column, message }) => ({
    box: box === "python" ? "python" : "kernel",
    line: whole(line),
    column: whole(column),
    message: String(message).slice(0, 1000),
  }));
  return { passed: reply.passed === true, outputs: reply.outputs.slice(0, MOST).map(Object), marks };
}
