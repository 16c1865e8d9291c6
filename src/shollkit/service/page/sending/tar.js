// Files as one tar (POSIX pax format). A Blob only refers to its parts, so no file is read until it is sent.
// The same files always give the same bytes, which lets an upload resume after a reload.

const BLOCK = 512;
const encoder = new TextEncoder();
const LARGEST_PLAIN_SIZE = 8 ** 11 - 1;

export function tarOf(files) {
  const parts = files.flatMap(({ path, file }) => {
    const records = encoder.encode(record("path", path) + record("size", file.size));
    const plainSize = file.size > LARGEST_PLAIN_SIZE ? 0 : file.size;
    return [header("x", records.length), records, padding(records.length), header("0", plainSize), file, padding(file.size)];
  });
  return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
}

const padding = (size) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);

// A record starts with its own length in bytes, those digits included.
function record(key, value) {
  const rest = ` ${key}=${value}\n`;
  const size = encoder.encode(rest).length;
  return `${size + String(size + String(size).length).length}${rest}`;
}

function header(type, size) {
  const block = new Uint8Array(BLOCK);
  const put = (text, at) => block.set(encoder.encode(text), at);
  put("file", 0);
  put("0000644", 100);
  put(size.toString(8).padStart(11, "0"), 124);
  put(" ".repeat(8), 148); // the checksum counts itself as spaces
  put(type, 156);
  put("ustar\u000000", 257);
  put(`${block.reduce((sum, byte) => sum + byte, 0).toString(8).padStart(6, "0")}\0`, 148);
  return block;
}
