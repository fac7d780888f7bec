/** Something asked for that cannot be done. The message is for the operator, and names the cause. */
export class Refusal extends Error {
  constructor(
    message: string,
    /** `usage`: bad or unreadable input, exit 2. `unavailable`: this machine cannot tell, exit 3. */
    readonly kind: 'usage' | 'unavailable' = 'usage',
  ) {
    super(message);
  }
}
