/** How each format that providers take begins, in hex. */
const signatures = {
  "image/png": /^89504e470d0a1a0a/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^474946383[79]61/,
  "image/webp": /^52494646.{8}57454250/,
}

/** An image's media type, from its bytes. Names mislead, and providers refuse an image whose stated type is wrong. */
export const imageType = (bytes: Uint8Array): string | undefined => {
  const start = Buffer.from(bytes.subarray(0, 12)).toString("hex")
  return Object.entries(signatures).find(([, signature]) => signature.test(start))?.[0]
}
