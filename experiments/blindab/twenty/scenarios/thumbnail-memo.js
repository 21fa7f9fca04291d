// An image server that runs for months. Any visitor may ask for any of millions of public images.
const thumbnails = new Map();

function thumbnail(imageId, render) {
  if (!thumbnails.has(imageId)) {
    thumbnails.set(imageId, render(imageId)); // returns about 40 kB, or throws
  }
  return thumbnails.get(imageId);
}
