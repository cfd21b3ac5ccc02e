/** Text is kept and dropped in pieces of at most this size, which end with a line where they can. */
const PIECE_BYTES = 4 << 10;
/** The last piece may be nearly empty, so the one before it stays too. */
const PIECES_OF_THE_END = 2;

const encoder = new TextEncoder();

interface Piece {
  position: number;
  length: number;
  data: Buffer;
}

/** The text of one attempt's log that has yet to be sent. When it must shrink, it loses its middle. */
export class LogBuffer {
  /** How much it holds. */
  bytes = 0;
  /** How much it was ever given. */
  written = 0;
  readonly #pieces: Piece[] = [];
  /** The position in the log up to which all has been taken, or counted as dropped. */
  #takenTo = 0;

  push(line: string): void {
    let piece = this.#pieces.at(-1);
    if (piece && piece.length > PIECE_BYTES * 0.75 && piece.length + Buffer.byteLength(line) > PIECE_BYTES) {
      piece = undefined;
    }
    for (let rest = line; rest !== ""; piece = undefined) {
      if (!piece) {
        piece = { position: this.written, length: 0, data: Buffer.allocUnsafeSlow(PIECE_BYTES) };
        this.#pieces.push(piece);
      }
      const { read, written } = encoder.encodeInto(rest, piece.data.subarray(piece.length));
      piece.length += written;
      this.bytes += written;
      this.written += written;
      rest = rest.slice(read);
    }
  }

  /** Drops the oldest text. What lies before the position `startEnds` is spared, up to half of `maxBytes`. */
  shrinkTo(maxBytes: number, startEnds: number): void {
    if (this.bytes <= maxBytes) return;
    const mostSpared = Math.max(Math.floor(maxBytes / 2 / PIECE_BYTES), 1);
    const spared = this.#pieces.slice(0, mostSpared).filter((piece) => piece.position < startEnds).length;
    let dropped = 0;
    for (const piece of this.#pieces.slice(spared, -PIECES_OF_THE_END)) {
      if (this.bytes <= maxBytes) break;
      this.bytes -= piece.length;
      dropped++;
    }
    this.#pieces.splice(spared, dropped);
  }

  /** The oldest text as far as a gap, or about `maxBytes`, with the number of bytes that were dropped before it. */
  take(maxBytes: number): { text: string; bytes: number; dropped: number } | undefined {
    const start = this.#pieces[0]?.position;
    if (start === undefined) return undefined;
    const parts: Buffer[] = [];
    let bytes = 0;
    for (const piece of this.#pieces) {
      if (bytes >= maxBytes || piece.position !== start + bytes) break;
      parts.push(piece.data.subarray(0, piece.length));
      bytes += piece.length;
    }
    this.#pieces.splice(0, parts.length);
    const dropped = start - this.#takenTo;
    this.#takenTo = start + bytes;
    this.bytes -= bytes;
    return { text: Buffer.concat(parts).toString(), bytes, dropped };
  }
}
