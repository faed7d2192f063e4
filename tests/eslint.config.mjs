import js from '@eslint/js';
import globals from 'globals';

const NOT_IN_NODE_18 = {
  selector: 'MemberExpression[property.name=/^(toSorted|toReversed|toSpliced)$/]',
  message: 'The tests run on the Node 18 of Debian 12, which lacks this.',
};

export default [
  { ignores: ['**/node_modules/', 'build/'] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'no-restricted-syntax': ['error', NOT_IN_NODE_18],
      'max-len': ['error', { code: 110, ignoreUrls: true, ignoreRegExpLiterals: true }],
    },
  },
  {
    files: ['web/**'],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-syntax': [
        'error',
        NOT_IN_NODE_18,
        {
          selector: 'AwaitExpression:not(:function AwaitExpression)',
          message: "Debian 11's esbuild cannot bundle an await outside a function.",
        },
      ],
      // Text from a profile stays text, so nothing is ever parsed as markup.
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property })),
      ],
    },
  },
  // Browser tests pass functions into the page, so they see both sets.
  { files: ['tests/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
