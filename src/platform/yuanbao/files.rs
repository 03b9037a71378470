//! Files, which lie in Tencent's object storage (COS).

use std::io::Cursor;

use async_trait::async_trait;
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use ring::{digest, hmac};
use serde::Deserialize;
use serde_json::json;
use url::{Position, Url};

use super::content::IMAGE_FORMATS;
use super::wire::{Element, Parts, Picture};
use super::{KIND, Yuanbao};
use crate::message::{Presentation, Problem, Recipient, RemoteFile};
use crate::platform::kit::web::PATIENCE_FOR_FILES;
use crate::platform::{DownloadError, Fault, Files, SendError, Upload};

const DOMAINS: &[&str] = &["tencent.com", "myqcloud.com", "qq.com"];
/// As in Tencent's own client.
const LARGEST_UPLOAD: usize = 20 << 20;
const OTHER_IMAGE_FORMAT: u32 = 255;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    url: Option<String>,
    real_url: Option<String>,
}

/// Leave to store one file.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Slot {
    bucket_name: String,
    region: String,
    location: String,
    encrypt_tmp_secret_id: String,
    encrypt_tmp_secret_key: String,
    encrypt_token: String,
    start_time: u64,
    expired_time: u64,
    resource_url: String,
}

#[async_trait]
impl Files for Yuanbao {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        let request = self.api.web.request_at(Method::GET, &self.address_of(file).await?, DOMAINS)?;
        self.api.web.download(request, limit).await
    }

    async fn upload(&self, to: &Recipient, upload: Upload) -> Result<(), SendError> {
        if upload.content.len() > LARGEST_UPLOAD {
            return Err(SendError::Permanent(Problem::new("Yuanbao takes files of up to 20 MB", "send a smaller one")));
        }
        let (url, size) = (self.put(&upload).await?, upload.content.len() as u32);
        let parts = Parts { uuid: hex::encode(Md5::digest(&upload.content)), ..Parts::default() };
        let element = match picture_in(&upload) {
            Some((image_format, (width, height))) => {
                let image_info_array = vec![Picture { kind: 1, size, width, height, url }];
                Element::new("TIMImageElem", Parts { image_format, image_info_array, ..parts })
            }
            None => Element::new("TIMFileElem", Parts { url, file_size: size, file_name: upload.name, ..parts }),
        };
        Ok(self.send_elements(to, vec![element], upload.key).await?)
    }
}

impl Yuanbao {
    /// An address with a `resourceId` cannot be fetched; the API exchanges it for one that can.
    async fn address_of(&self, file: &RemoteFile) -> Result<String, Fault> {
        let resource = |url: Url| Some(url.query_pairs().find(|(name, _)| name == "resourceId")?.1.into_owned());
        let Some(id) = Url::parse(&file.id).ok().and_then(resource) else { return Ok(file.id.clone()) };
        let path = ["api", "resource", "v1", "download"];
        let source: Source = self.api.call(|web| web.request(Method::GET, &path).query(&[("resourceId", &id)])).await?;
        let address = [source.url, source.real_url].into_iter().flatten().find(|address| !address.is_empty());
        address.ok_or_else(|| Fault::outage(KIND.title, "it names no address for the file"))
    }

    /// Returns the address by which a message refers to it.
    async fn put(&self, upload: &Upload) -> Result<String, Fault> {
        let id = format!("{:032x}", fastrand::u128(..));
        let wish = json!({"fileName": upload.name, "fileId": id, "docFrom": "localDoc", "docOpenId": ""});
        let path = ["api", "resource", "genUploadInfo"];
        let slot: Slot = self.api.call(|web| web.request(Method::POST, &path).json(&wish)).await?;
        let bucket = || Url::parse(&format!("https://{}.cos.{}.myqcloud.com", slot.bucket_name, slot.region)).ok();
        let url = self.upload_url.clone().or_else(bucket);
        let mut url = url.ok_or_else(|| Fault::outage(KIND.title, "it names no place for the file"))?;
        let path = format!("/{}", slot.location.trim_start_matches('/'));
        url.set_path(&path);
        let media_type = mime_guess::from_path(&upload.name).first_raw().unwrap_or("application/octet-stream");
        let authorization = slot.authorization(&path, media_type, &url[Position::BeforeHost..Position::AfterPort]);
        let request = self.api.web.request_at(Method::PUT, url.as_str(), DOMAINS)?.timeout(PATIENCE_FOR_FILES);
        let request = request.header("content-type", media_type).header("x-cos-security-token", &slot.encrypt_token);
        let request = request.header("authorization", authorization).body(upload.content.clone());
        let mut answer = self.api.web.send(request).await?;
        // A refusal quotes the signed headers, and so the token.
        answer.body.clear();
        if answer.status.is_success() { Ok(slot.resource_url) } else { Err(answer.fault("ask for the file again")) }
    }
}

impl Slot {
    fn authorization(&self, path: &str, media_type: &str, host: &str) -> String {
        let mac = |key: &str, text: &str| {
            hex::encode(hmac::sign(
                &hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key.as_bytes()),
                text.as_bytes(),
            ))
        };
        let [media_type, host, token] =
            [media_type, host, &self.encrypt_token].map(|it| utf8_percent_encode(it, RESERVED));
        let request = format!("put\n{path}\n\ncontent-type={media_type}&host={host}&x-cos-security-token={token}\n");
        let request = hex::encode(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, request.as_bytes()));
        let (id, time) = (&self.encrypt_tmp_secret_id, format!("{};{}", self.start_time, self.expired_time));
        let signature = mac(&mac(&self.encrypt_tmp_secret_key, &time), &format!("sha1\n{time}\n{request}\n"));
        format!(
            "q-sign-algorithm=sha1&q-ak={id}&q-sign-time={time}&q-key-time={time}\
             &q-header-list=content-type;host;x-cos-security-token&q-url-param-list=&q-signature={signature}"
        )
    }
}

/// Its format's number and its size, read from its header. None sends it as a file.
fn picture_in(upload: &Upload) -> Option<(u32, (u32, u32))> {
    let content = Some(&upload.content).filter(|_| upload.shown_as == Presentation::Picture)?;
    let reader = image::ImageReader::new(Cursor::new(content)).with_guessed_format().ok()?;
    let extensions = reader.format()?.extensions_str();
    let format = (1..).zip(IMAGE_FORMATS).find(|(_, extension)| extensions.contains(extension));
    Some((format.map_or(OTHER_IMAGE_FORMAT, |(number, _)| number), reader.into_dimensions().ok()?))
}
