import { type Cause, jobStep, look } from '../cause';

export default {
  title: 'UCX has no transport for GPU memory',
  explanation:
    'UCX_TLS lists the transports that UCX may use. A list without cuda_ipc and cuda_copy, as some images set, or a UCX that was built without CUDA, leaves it no way to reach a peer’s GPU memory.',
  signatures: [
    {
      example: 'ucp_device.c:415 UCX ERROR failed to select lane for local device GPU0',
      says: ['select lane for local device', 'no copy across memory types', 'UCX CUDA support was not found'],
    },
  ],
  nextTest:
    '`ucx_info -d | grep cuda` lists the transports that this UCX has, and `echo "$UCX_TLS"` those that it may use.',
  fixes: [
    look(
      'See what UCX has, and may use, where the job runs',
      'ucx_info -d | grep -i "transport: cuda"; echo "UCX_TLS=${UCX_TLS-unset}"',
    ),
    jobStep(
      'Let UCX choose its transports',
      'Set it again with cuda_ipc and cuda_copy if the network needs a list.',
      'unset UCX_TLS',
    ),
    jobStep('If it has no CUDA transport, use a UCX that was built with CUDA', 'NIXL or MPI must load that one.'),
  ],
  sources: ['ai-dynamo/nixl/issues/1110'],
} satisfies Cause;
