import { BoundedCache } from "./bounded-cache.ts";

export const MASK = "[redacted]";

/** Anything shorter is in most texts by chance, and masking it would garble ids and answers. */
const SHORTEST_SECRET = 4;
/** A long secret is sought in pieces, which also finds an echo of only some of it. */
const PIECE = 64;
const ANCHOR = 12;
const SHORTEST_ENCODED = 8;
/** The last piece may be twice as long, and a character of four bytes, percent-encoded twice, takes twenty. */
const LONGEST_SPELLING = 2 * PIECE * 20;

const JSON_LETTERS: Record<string, string> = { "\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f" };
const ENTITIES: Record<string, string> = { "&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos" };
/** One level of JSON escaping, or two. */
const BACKSLASHES = String.raw`\\{1,3}`;
/** What is left of an escape or a character when a text ends in the middle of it. */
const BROKEN_END =
  /(?:(?:%(?:25)?[c-f]\w(?:%(?:25)?[89ab]\w){0,3})?(?:%(?:25)?\w?)?|(?:\\+ud[89ab]\w\w)?\\{0,3}(?:u\w{0,3})?(?<=\\\w{0,5})|&#?\w{0,7}|\uFFFD)$/i;

function hex(code: number, digits: number): string {
  return code.toString(16).padStart(digits, "0");
}

function eitherCase(digits: string): string {
  return digits.replace(/[a-f]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);
}

/** A pattern for one character: as it is, or escaped for a URL, a form, JSON or HTML. */
function spellings(character: string): string {
  if (/[a-z\d]/i.test(character)) return character;
  const literal = (text: string): string => text.replace(/[\s\S]/g, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`);
  const code = character.codePointAt(0) ?? 0;
  const forms = [
    [...Buffer.from(character)].map((byte) => `%(?:25)?${eitherCase(hex(byte, 2))}`).join(""),
    character.replace(/[\s\S]/g, (unit) => `${BACKSLASHES}u${eitherCase(hex(unit.charCodeAt(0), 4))}`),
    BACKSLASHES + (JSON_LETTERS[character] ?? literal(character)),
    `&(?:#0{0,3}${code}|#[xX]0{0,3}${eitherCase(hex(code, 1))}|${ENTITIES[character] ?? `#${code}`});`,
    literal(character),
  ];
  return character === " " ? [...forms, "\\+"].join("|") : forms.join("|");
}

/** The secret alone, then the characters that it decides at each of the three places where it can fall in a longer text. */
function base64Forms(secret: string, alphabet: "base64" | "base64url"): string[] {
  const bytes = Buffer.from(secret);
  const inside = [0, 1, 2].map((shift) => {
    const encoded = Buffer.concat([Buffer.alloc(shift), bytes]).toString(alphabet);
    return encoded.slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3));
  });
  return [bytes.toString(alphabet), ...inside];
}

function encodedForms(secret: string): string[] {
  const digits = Buffer.from(secret).toString("hex");
  const forms = [...base64Forms(secret, "base64"), ...base64Forms(secret, "base64url"), digits, digits.toUpperCase()];
  return [...new Set(forms)].filter((form) => form.length >= SHORTEST_ENCODED);
}

/** Letters and digits are never escaped, so a text that holds a piece holds each run of them as it is. */
interface Piece {
  text: string;
  /** From its longest run. */
  anchor: string;
  /** From the run that it starts with, if it does. */
  lead: string;
}

function split(form: string): string[] {
  const characters = [...form];
  const count = Math.max(1, Math.floor(characters.length / PIECE));
  return Array.from({ length: count }, (_, index) =>
    characters.slice(index * PIECE, index === count - 1 ? undefined : (index + 1) * PIECE).join(""),
  );
}

function soughtPieces(secret: string): Piece[] {
  return [...new Set([secret, ...encodedForms(secret)].flatMap(split))].map((text) => {
    const runs = text.split(/[^a-z\d]+/i).map((run) => run.slice(0, ANCHOR));
    const anchor = runs.reduce((longest, run) => (run.length > longest.length ? run : longest));
    return { text, anchor, lead: runs[0] ?? "" };
  });
}

function mayEndIn(tail: string, { lead }: Piece): boolean {
  return tail.includes(lead) || [...lead].some((_, index) => tail.endsWith(lead.slice(0, index + 1)));
}

/** In a text that was cut, the start of a piece at the very end counts as the piece. */
function compile(piece: string, cut: boolean): RegExp {
  const characters = [...piece].map((each, index) => `(?:${spellings(each)}${cut && index > 0 ? "|$" : ""})`);
  return new RegExp(characters.join(""), "g");
}

/** Returns the text without the secrets. `cut` says that the text stops short of what the other side wrote. */
type Redact = (text: string, secrets: readonly string[], cut?: boolean) => string;

export function createRedactor(): Redact {
  const pieces = new BoundedCache<Piece[]>(16_384);
  const forWhole = new BoundedCache<RegExp>(1024);
  const forCut = new BoundedCache<RegExp>(1024);

  return (text, secrets, cut = false) => {
    const searched = cut ? text.slice(0, -32) + text.slice(-32).replace(BROKEN_END, "") : text;
    const tail = cut ? searched.slice(-LONGEST_SPELLING) : "";
    // Every secret is sought in the same text: masking one first would hide a longer one that contains it.
    let masked: Uint8Array | undefined;

    function mask({ text: piece }: Piece, atEnd: boolean): void {
      const patterns = atEnd ? forCut : forWhole;
      const pattern = patterns.get(piece) ?? patterns.set(piece, compile(piece, atEnd));
      pattern.lastIndex = atEnd ? searched.length - tail.length : 0;
      for (let match = pattern.exec(searched); match; match = pattern.exec(searched)) {
        masked ??= new Uint8Array(searched.length);
        masked.fill(1, match.index, pattern.lastIndex);
        // A piece that repeats itself may also match just before its true place.
        pattern.lastIndex = match.index + 1;
      }
    }

    for (const secret of secrets) {
      if (secret.length < SHORTEST_SECRET || (!cut && searched.length < Math.min(secret.length, PIECE))) continue;
      // Patterns are slow to compile, and a private key has hundreds of pieces, so only those that may match get one.
      for (const piece of pieces.get(secret) ?? pieces.set(secret, soughtPieces(secret))) {
        if (searched.includes(piece.anchor)) mask(piece, false);
        if (cut && mayEndIn(tail, piece)) mask(piece, true);
      }
    }
    return masked ? applyMask(searched, masked) : searched;
  };
}

function applyMask(text: string, masked: Uint8Array): string {
  let result = "";
  for (let from = 0; from !== -1;) {
    const start = masked.indexOf(1, from);
    if (start === -1) return result + text.slice(from);
    result += text.slice(from, start) + MASK;
    from = masked.indexOf(0, start);
  }
  return result;
}
