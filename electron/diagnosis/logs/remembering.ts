const MOST_KEPT = 512;
const LONGEST_KEPT = 1200;

/** A failing job repeats itself, so the answers for its latest texts are kept. */
export function remembering<T>(work: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    if (text.length > LONGEST_KEPT) return work(text);
    if (known.size >= MOST_KEPT) known.clear();
    const answer = known.get(text) ?? work(text);
    known.set(text, answer);
    return answer;
  };
}
