import js from '@eslint/js';
import typescript from 'typescript-eslint';

export default [
  js.configs.recommended,
  ...typescript.configs.strict,
  { rules: { eqeqeq: 'error', 'max-len': ['error', { code: 100 }], 'prefer-const': 'error' } },
];
