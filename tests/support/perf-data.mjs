// Writes small perf.data files, with what perf cannot record everywhere: branches, another byte order.
const SAMPLE_FIELDS = { ip: 1, tid: 2, time: 4, callchain: 0x20, period: 0x100, branches: 0x800 };
const [LOST, COMM, SAMPLE, MMAP, SWITCH, ATTRIBUTES, END_OF_ROUND] = [2, 3, 9, 1, 14, 64, 68];
const [IN_USER_SPACE, SWITCHED_OUT, USER_CONTEXT, ANY_BRANCH] = [2, 1 << 13, -512n, 8];
const [SAMPLE_ID_ALL, EXCLUDE_GUEST] = [18, 20];

/**
 * Each record is one of `{ comm }`, `{ map, start }`, `{ chain, period, branches }`, `{ lost }`,
 * `{ switched }` and `{ endsRound }`, with an optional `time` and `pid`. A chain is leaf first, and a
 * branch is `[from, to, isMispredicted]`.
 */
export function perfData(records, { bigEndian = false, pipe = false } = {}) {
  const number = (size) => (value) => {
    const bytes = Buffer.alloc(8);
    bytes.writeBigUInt64LE(BigInt.asUintN(64, BigInt(value)));
    return bigEndian ? bytes.subarray(0, size).reverse() : bytes.subarray(0, size);
  };
  const [u16, u32, u64] = [2, 4, 8].map(number);
  const bitField = (...bits) =>
    u64(bits.reduce((word, bit) => word | (1n << BigInt(bigEndian ? 63 - bit : bit)), 0n));
  const text = (value) => Buffer.from(value.padEnd(8 * Math.floor(value.length / 8) + 8, '\0'));
  const join = (...parts) => Buffer.concat(parts.flat(2));
  const record = (type, misc, ...fields) =>
    join(u32(type), u16(misc), u16(8 + join(...fields).length), ...fields);

  const hasBranches = records.some(({ branches }) => branches);
  const fields =
    Object.values(SAMPLE_FIELDS).reduce((a, b) => a | b) ^ (hasBranches ? 0 : SAMPLE_FIELDS.branches);
  const flags = bitField(SAMPLE_ID_ALL, EXCLUDE_GUEST);
  const cycles = [u32(0), u32(80), [0, 4000, fields, 0].map(u64), flags, Buffer.alloc(24)];
  const attributes = join(...cycles, u64(hasBranches ? ANY_BRANCH : 0));

  function encode(
    { comm, map, start, chain, period = 1, branches = [], lost, switched, endsRound, time, pid = 7 },
    index,
  ) {
    const task = [u32(pid), u32(pid)];
    const id = [...task, u64(time ?? 1000 * (index + 1))];
    if (endsRound) return record(END_OF_ROUND, 0);
    if (comm) return record(COMM, 0, task, text(comm), id);
    if (map) return record(MMAP, IN_USER_SPACE, task, [start, 0x1000, 0].map(u64), text(map), id);
    if (lost) return record(LOST, 0, u64(0), u64(lost), id);
    if (switched) return record(SWITCH, switched === 'out' ? SWITCHED_OUT : 0, id);
    const taken = branches.map(([from, to, isMispredicted]) => [
      u64(from),
      u64(to),
      bitField(isMispredicted ? 0 : 1),
    ]);
    const calls = [period, chain.length + 1, USER_CONTEXT, ...chain].map(u64);
    return record(
      SAMPLE,
      IN_USER_SPACE,
      u64(chain[0]),
      id,
      calls,
      hasBranches ? u64(taken.length) : [],
      taken,
    );
  }
  const [magic, data] = [Buffer.from(bigEndian ? '2ELIFREP' : 'PERFILE2'), join(records.map(encode))];
  if (pipe) return join(magic, u64(16), record(ATTRIBUTES, 0, attributes), data);
  const sections = [104, 96, 104, 96, 200, data.length, 0, 0].map(u64);
  return join(magic, sections, Buffer.alloc(32), attributes, Buffer.alloc(16), data);
}
