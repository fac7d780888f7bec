// one-fd COUNT: prints the microseconds that passing one fd takes. The first passes only warm the compiler up.
import { receiveFd, sendFd } from '../../native-bridge/exchange/fd-channel';
import { close } from '../../native-bridge/ffi/libc';
import { createMemfd } from '../../native-bridge/ffi/memfd';
import { socketPair } from '../../native-bridge/ffi/socket';

const [[near, far], fd] = [socketPair(), createMemfd(1)];

function pass(count) {
  const start = performance.now();
  for (let index = 0; index < count; index++) {
    sendFd(near, 0, index, fd);
    close(receiveFd(far).fd);
  }
  return ((performance.now() - start) * 1000) / count;
}

pass(20_000);
console.log(pass(Number(process.argv[2])));
