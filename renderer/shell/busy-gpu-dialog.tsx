import { describeUse } from '../../electron/present/format';
import { Facts } from '../../electron/present/ui/table';
import { Button } from '../components/button';
import { Dialog } from '../components/dialog';
import { busyQuestion } from '../state/busy-gpus';
import { useStore } from '../state/store';

export function BusyGpuDialog() {
  const question = useStore(busyQuestion);
  if (!question) return null;
  const { busy, canSkip, answer } = question;
  return (
    <Dialog
      title="Test GPUs that a job is using?"
      description="The test takes some memory and bandwidth on each GPU for a few seconds. A job with little memory to spare could run out."
      onClose={() => answer('cancel')}
      actions={
        <>
          <Button onClick={() => answer('cancel')}>Cancel</Button>
          {canSkip && <Button onClick={() => answer('skip')}>Skip busy GPUs</Button>}
          <Button look="primary" onClick={() => answer('use')}>
            Test them anyway
          </Button>
        </>
      }
    >
      <Facts facts={Object.fromEntries(busy.map((use) => [`GPU ${use.gpu}`, describeUse(use)]))} />
    </Dialog>
  );
}
