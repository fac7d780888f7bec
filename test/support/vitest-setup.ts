import { afterAll } from 'vitest';
import { removePrivateState } from './private-state';

afterAll(removePrivateState);
