import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.nodeBuiltin },
    rules: {
      eqeqeq: 'error',
      'max-len': ['error', { code: 100 }],
      'no-restricted-syntax': [
        'error',
        ...[
          'Identifier[name=/^(toSpliced|groupBy|withResolvers|fromAsync)$/]',
          'CallExpression[callee.property.name="with"][arguments.length=2]',
        ].map((selector) => ({ selector, message: "Debian 12's Node 18 does not have this." })),
      ],
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  { files: ['team/page/*.js'], languageOptions: { globals: globals.browser } },
];
