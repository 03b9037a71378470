//! Images: upright, scaled down, and without the camera's metadata.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, Rgba, RgbaImage, imageops};

use super::{Unreadable, damaged};

/// Providers scale anything larger down themselves.
const LONGEST_SIDE: u32 = 1568;
const LARGEST_DECODED: u64 = 350 << 20;
const QUALITY: u8 = 85;

pub fn for_model(file: &[u8]) -> Result<Vec<u8>, Unreadable> {
    let reader = ImageReader::new(Cursor::new(file)).with_guessed_format().map_err(damaged)?;
    let mut decoder = reader.into_decoder().map_err(reason)?;
    if decoder.total_bytes() > LARGEST_DECODED {
        return Err(Unreadable::TooDemanding);
    }
    let orientation = decoder.orientation().map_err(reason)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(reason)?;
    if image.width().max(image.height()) > LONGEST_SIDE {
        image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    }
    image.apply_orientation(orientation);

    // JPEG has no transparency, and dark lines on a clear ground would vanish into black.
    let mut sheet = RgbaImage::from_pixel(image.width(), image.height(), Rgba([u8::MAX; 4]));
    imageops::overlay(&mut sheet, &image.into_rgba8(), 0, 0);
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, QUALITY).encode_image(&sheet).map_err(reason)?;
    Ok(jpeg)
}

fn reason(error: ImageError) -> Unreadable {
    match error {
        ImageError::Unsupported(_) => Unreadable::NotAnImage,
        ImageError::Limits(_) => Unreadable::TooDemanding,
        _ => Unreadable::Damaged,
    }
}
