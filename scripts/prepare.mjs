// npm's `prepare`: builds dist/ after `npm install`, before `npm pack`, and in the clone made for a git URL.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, realpathSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';

const npm = (...args) =>
  execFileSync(process.execPath, [process.env.npm_execpath, ...args], { stdio: ['ignore', 'pipe', 'inherit'] });

/**
 * For `npm install --global GIT_URL`, npm runs `npm install` in a temporary clone and lets --global leak into it. That
 * installs no build tools, and puts a link to the clone where the package should go, which dangles once the clone is gone.
 */
function mendGlobalGitInstall() {
  if (!existsSync('node_modules/vite'))
    npm(
      'ci',
      '--global=false',
      '--location=project',
      '--prefix=.',
      '--include=dev',
      '--ignore-scripts',
      '--prefer-offline',
    );
  const destination = join(String(npm('root', '--global')).trim(), 'ipcscope');
  if (existsSync(destination) && realpathSync(destination) === realpathSync('.')) {
    rmSync(destination);
    // The link replaced the dependencies that npm had already put there.
    for (const name of ['node_modules/koffi', 'node_modules/@koromix'])
      cpSync(name, join(destination, name), { recursive: true });
  }
}

if (basename(process.cwd()).startsWith('git-clone')) mendGlobalGitInstall();
await import('./build.mjs');
