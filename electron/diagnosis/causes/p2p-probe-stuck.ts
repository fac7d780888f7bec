import { assuming, type Cause, customAllReduceOff, setEnvironment, testPairs } from '../cause';

export default {
  title: 'vLLM’s own P2P test hung or crashed',
  explanation:
    'Before it uses custom all-reduce, vLLM can test every GPU pair in two helper processes and cache the result. That test did not finish, through a fault of its own or because P2P is broken.',
  signatures: [
    {
      example: 'RuntimeError: Error happened when batch testing peer-to-peer access from (0, 0, 1, 1) to (0, 1, 0, 1)',
      says: ['batch testing peer-to-peer'],
      alternatives: ['p2p-blocked-iommu-acs', 'p2p-unsupported'],
    },
  ],
  nextTest: '`ipcscope doctor` tests the same pairs with a deadline: if they pass, the fault is in vLLM’s test.',
  fixes: [
    testPairs,
    assuming('vllm', customAllReduceOff),
    setEnvironment(
      'Or, once every pair is verified, skip the test',
      'vLLM then trusts the driver, and would compute wrong answers on broken P2P.',
      { VLLM_SKIP_P2P_CHECK: '1' },
    ),
  ],
  sources: ['vllm-project/vllm/issues/8735'],
} satisfies Cause;
