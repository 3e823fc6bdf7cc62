//! What a driver is shown of its workspace: a page of a file, a picture, or a list.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::workspace::{Workspace, drivers_fault};
use crate::base::error::{Context, Error, Result, refuse};
use crate::base::limits::{PICTURE_BYTES, PICTURE_PIXELS};
use crate::base::path::RelPath;
use crate::base::text;
use crate::base::units::Size;
use crate::ledger::event::StoredPicture;

impl Workspace {
    pub fn read(&self, name: &RelPath, offset: u64) -> Result<String> {
        let mut file = self.open_file(name)?;
        let mut bytes = Vec::new();
        let mut read = || {
            let length = file.metadata()?.len();
            file.seek(SeekFrom::Start(offset.min(length)))?;
            (&file).take(self.page as u64).read_to_end(&mut bytes).map(|_| length)
        };
        let length = read().cannot("read", Path::new(name.as_str())).map_err(drivers_fault)?;
        // A page ends between characters, and bytes that are not text grow when they are spelled out.
        match std::str::from_utf8(&bytes) {
            Err(cut) if cut.error_len().is_none() && cut.valid_up_to() > 0 => {
                bytes.truncate(cut.valid_up_to())
            }
            Err(_) if text::lossy(&bytes).len() > self.page * 2 => bytes.truncate(self.page / 4),
            _ => {}
        }
        let text = text::lossy(&bytes);
        let end = offset.saturating_add(bytes.len() as u64);
        Ok(match text.is_empty() {
            true => format!("[nothing here; the file has {length} bytes]"),
            false if end < length => format!("{text}\n[{length} bytes in all; go on with offset {end}]"),
            false => text.into_owned(),
        })
    }

    /// Stores `name` as an object if it is a picture of a kind that models take, and returns it with its size.
    pub fn picture(&self, name: &RelPath) -> Result<Option<(StoredPicture, imagesize::ImageSize)>> {
        let mut bytes = Vec::new();
        let file = self.open_file(name)?;
        let mut read =
            |most: u64| (&file).take(most).read_to_end(&mut bytes).map(|_| imagesize::image_type(&bytes));
        let kind = match read(32).cannot("read", Path::new(name.as_str()))? {
            Ok(imagesize::ImageType::Png) => "png",
            Ok(imagesize::ImageType::Jpeg) => "jpeg",
            Ok(imagesize::ImageType::Gif) => "gif",
            Ok(imagesize::ImageType::Webp) => "webp",
            _ => return Ok(None),
        };
        read(PICTURE_BYTES).map(drop).cannot("read", Path::new(name.as_str()))?;
        let Ok(size) = imagesize::blob_size(&bytes) else { return Ok(None) };
        if bytes.len() as u64 > PICTURE_BYTES || size.width.max(size.height) > PICTURE_PIXELS {
            let most = Size(PICTURE_BYTES);
            refuse!(
                "the picture `{name}` passes {most} or {PICTURE_PIXELS} pixels a side",
                "save it smaller; about 1000 pixels are enough"
            );
        }
        let object = self.record.objects().put(&*self.disk, &bytes)?;
        Ok(Some((StoredPicture { media_type: format!("image/{kind}"), object }, size)))
    }

    pub fn list(&self, folder: Option<&str>) -> Result<String> {
        let folder = folder
            .filter(|folder| !matches!(*folder, "" | "." | "./"))
            .map(|folder| RelPath::try_from(folder.to_owned()));
        let folder =
            folder.transpose().map_err(|cause| Error::input(cause, "leave `path` out to list everything"))?;
        if let Some(folder) = &folder {
            folder.resolve(&self.root)?;
        }
        let mut files = self
            .stamps
            .iter()
            .filter(|(name, _)| folder.as_ref().is_none_or(|folder| name.is_within(folder)));
        let mut listing = String::new();
        while listing.len() < self.page
            && let Some((name, stamp)) = files.next()
        {
            let note = if self.inputs().contains_key(name) { ", input" } else { "" };
            listing += &format!("{name} ({} bytes{note})\n", stamp.bytes());
        }
        Ok(match files.count() {
            0 if listing.is_empty() => "no files".to_owned(),
            0 => listing,
            more => format!("{listing}[and {more} more files]"),
        })
    }
}
