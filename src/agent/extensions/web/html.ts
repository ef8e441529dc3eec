import * as Effect from "effect/Effect"

/** A page's words, with its links made absolute and its menus and pictures left out. */
export const htmlToText = (html: string, base?: URL) =>
  Effect.map(
    Effect.promise(() => import("./html.vendor.ts")),
    ({ convert }) => {
      const pathRewrite = (link: string) => (URL.canParse(link, base?.href) ? new URL(link, base).href : link)
      return convert(html, {
        wordwrap: false,
        limits: { maxDepth: 200 },
        selectors: [
          ...["nav", "img", "svg"].map((selector) => ({ selector, format: "skip" })),
          ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
          { selector: "a", options: { pathRewrite, hideLinkHrefIfSameAsText: true } },
          { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
          ...["td", "th"].map((selector) => ({ selector, format: "inlineSurround", options: { suffix: " | " } })),
        ],
      })
    },
  )
