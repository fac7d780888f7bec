import type { Subject } from '../../../electron/present/topology/shapes';
import { createStore } from '../../state/store';
import { view } from '../../state/view';

/** The GPU, rank or pair whose details are open. */
export const selection = createStore<Subject | undefined>(undefined);

// Details start tests in other views, and should not spring open again on the way back.
view.subscribe(() => selection.set(undefined));
