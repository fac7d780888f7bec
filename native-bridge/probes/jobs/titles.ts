export interface Title {
  framework: 'sglang' | 'vllm';
  /**
   * `engine`: vLLM's EngineCore, which is the rank itself unless it has workers. `controller`: stands between the
   * launcher and the ranks. `helper`: part of the job, but no rank.
   */
  role: 'rank' | 'engine' | 'controller' | 'helper';
  /** By lower-case name: tp, dp, pp, ep, attn_cp and so on. */
  indices: Record<string, number>;
}

const TITLE = /^(\S+)::(\w+)(?:\s|$)/;
const PART = /_([A-Z]+(?:_[A-Z]+)*)?(\d+)(?=_|$)/g;

const SGLANG_ROLES = new Map<string, Title['role']>([
  ['scheduler', 'rank'],
  ['data_parallel_controller', 'controller'],
]);
const VLLM_ROLES = new Map<string, Title['role']>([
  ['Worker', 'rank'],
  ['EngineCore', 'engine'],
  ['APIServer', 'helper'],
  ['DPCoordinator', 'helper'],
]);

/** Reads `sglang::scheduler_DP1_TP0` or `VLLM::Worker_TP3_EP3`, whatever the order of the parts or vLLM's prefix. */
export function parseTitle(text: string): Title | undefined {
  const [, prefix, rest] = TITLE.exec(text) ?? [];
  // Ray titles an actor by its class, and Worker is a common one.
  if (!rest || prefix === 'ray') return undefined;
  const indices: Record<string, number> = {};
  const name = rest.replace(PART, (_part, dimension: string | undefined, index: string) => {
    indices[dimension?.toLowerCase() ?? 'dp'] = Number(index);
    return '';
  });
  const role = VLLM_ROLES.get(name);
  if (role) return { framework: 'vllm', role, indices };
  return prefix === 'sglang' ? { framework: 'sglang', role: SGLANG_ROLES.get(name) ?? 'helper', indices } : undefined;
}
