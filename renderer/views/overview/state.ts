import type { Subject } from '../../../electron/present/topology/shapes';
import { createTabStore } from '../../state/store';
import { view } from '../../state/view';

/** The GPU, rank or pair whose details are open. */
export const selection = createTabStore<Subject | undefined>('selection', undefined);

// Details start tests in other views, and should not spring open again on the way back.
view.subscribe(() => selection.set(undefined));
