//! The API, the older API and the reply webhook.

use axum::extract::Request;

use super::*;

const LONGEST_TEXT: usize = 5000;
const LARGEST_PARAMETERS: usize = 15_000;

fn done(body: Value) -> Response {
    axum::Json(body).into_response()
}

fn refused(status: u16, code: &str, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(json!({"code": code, "message": message}))).into_response()
}

fn old_style(code: i64, message: &str) -> Response {
    done(json!({"errcode": code, "errmsg": message}))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub async fn answer(State(world): State<Shared>, request: Request) -> Response {
    let call = Call::read(request, "x-acs-dingtalk-access-token").await;
    world.lock().answer(&call)
}

impl World {
    fn answer(&mut self, call: &Call) -> Response {
        let Call { body, path, .. } = call;
        self.calls.push(path.clone());
        let is_app = |id: &str, secret: &str| !self.is_revoked && body[id] == CLIENT && body[secret] == self.secret;
        let needed = match path.as_str() {
            "/v1.0/card/streaming" => "Card.Streaming.Write",
            path if path.starts_with("/v1.0/card/") => "Card.Instance.Write",
            _ => "qyapi_robot_sendmsg",
        };
        match path.as_str() {
            "/v1.0/oauth2/accessToken" if is_app("appKey", "appSecret") => {
                done(json!({"accessToken": self.token, "expireIn": 7200}))
            }
            "/v1.0/oauth2/accessToken" => refused(400, "invalidClientIdOrSecret", "无效的clientId或者clientSecret"),
            "/v1.0/gateway/connections/open" if is_app("clientId", "clientSecret") => {
                assert_eq!(body["subscriptions"], json!([{"type": "CALLBACK", "topic": MESSAGES}]));
                self.tickets.push(fresh("a+b/"));
                done(json!({"endpoint": self.endpoint, "ticket": self.tickets.last()}))
            }
            "/v1.0/gateway/connections/open" => refused(401, "authFailed", "鉴权失败"),
            "/robot/sendBySession" => self.reply(call.query["session"].strip_prefix(SESSION).unwrap(), body),
            "/stored" => self.files[&call.query["code"]].1.clone().into_response(),
            "/media/upload" if call.query["access_token"] != self.token => old_style(40014, "不合法的access_token"),
            "/media/upload" => {
                assert!(body["media"] == true && (body["type"] == "file" || body["type"] == "image"));
                let id = fresh("@");
                self.files.insert(id.clone(), call.file.clone().unwrap());
                done(json!({"errcode": 0, "errmsg": "ok", "media_id": id}))
            }
            _ if self.is_revoked || call.token != self.token => {
                refused(400, "InvalidAuthentication", "不合法的access_token")
            }
            _ if self.lacking_permissions.contains(&needed) => {
                let message = format!("应用尚未开通所需的权限：[{needed}]");
                refused(403, "Forbidden.AccessDenied.AccessTokenPermissionDenied", &message)
            }
            path if path.starts_with("/v1.0/card/") => self.card(&call.method, path, body),
            _ if body["robotCode"] != CLIENT => refused(400, "invalidParameter.robotCode.notExsit", "机器人不存在"),
            "/v1.0/robot/messageFiles/download" => {
                done(json!({"downloadUrl": format!("{}/stored?code={}", self.url, text(&body["downloadCode"]))}))
            }
            "/v1.0/robot/oToMessages/batchSend" => self.send(text(&body["userIds"][0]), body),
            "/v1.0/robot/groupMessages/send" => self.send(text(&body["openConversationId"]), body),
            _ => refused(404, "InvalidAction.NotFound", "Specified api is not found"),
        }
    }

    fn show(&mut self, route: &str, chat: &str, sent: Sent) {
        self.sent.push(Sent { route: route.into(), chat: chat.into(), at: Some(Instant::now()), ..sent });
    }

    fn reply(&mut self, chat: &str, body: &Value) -> Response {
        let message = &body[text(&body["msgtype"])];
        let markdown = text(&message["text"]);
        if self.webhooks_have_expired {
            return old_style(300001, "session 不存在");
        }
        if std::mem::take(&mut self.throttles_next) {
            return old_style(130101, "send too fast");
        }
        if text(&message["title"]).is_empty() || markdown.chars().count() > LONGEST_TEXT {
            return old_style(460101, "the title is missing, or the message is too long");
        }
        let buttons = message["btns"].as_array().into_iter().flatten();
        let buttons = buttons.map(|button| (text(&button["title"]), text(&button["actionURL"]))).collect();
        let pings_everyone = body["at"]["isAtAll"] == true;
        self.show("webhook", chat, Sent { markdown, buttons, pings_everyone, ..Sent::default() });
        old_style(0, "ok")
    }

    fn send(&mut self, chat: String, body: &Value) -> Response {
        let (template, written) = (text(&body["msgKey"]), text(&body["msgParam"]));
        if written.len() > LARGEST_PARAMETERS {
            return refused(400, "invalidParameter.msgParam.tooLong", "msgParam is too long");
        }
        if chat.starts_with("$:") {
            return done(json!({"invalidStaffIdList": [chat]}));
        }
        let fields: Value = serde_json::from_str(&written).unwrap();
        let button = |label: &str, address: &str| (text(&fields[label]), text(&fields[address]));
        let mut sent = Sent { markdown: text(&fields["text"]), ..Sent::default() };
        match template.as_str() {
            "sampleMarkdown" => {}
            "sampleFile" => {
                sent.file = Some((text(&fields["fileName"]), self.files[&text(&fields["mediaId"])].1.clone()))
            }
            "sampleImageMsg" => sent.file = Some(self.files[&text(&fields["photoURL"])].clone()),
            "sampleActionCard" => sent.buttons = vec![button("singleTitle", "singleURL")],
            _ => {
                let count: u8 = template.strip_prefix("sampleActionCard").unwrap().parse().unwrap();
                sent.buttons =
                    (1..=count).map(|n| button(&format!("actionTitle{n}"), &format!("actionURL{n}"))).collect();
            }
        }
        self.show("api", &chat, sent);
        done(json!({"processQueryKey": fresh(""), "invalidStaffIdList": [], "flowControlledStaffIdList": []}))
    }

    fn card(&mut self, method: &str, path: &str, body: &Value) -> Response {
        let variable = |template: &str| if template.starts_with("382e4302-") { "msgContent" } else { "content" };
        let data = &body["cardData"]["cardParamMap"];
        assert!(data.as_object().is_none_or(|data| data.values().all(Value::is_string)));
        if (method, path) == ("POST", "/v1.0/card/instances/createAndDeliver") {
            let space = text(&body["openSpaceId"]);
            let (kind, chat) = space.strip_prefix("dtv1.card//").unwrap().split_once('.').unwrap();
            let model = if chat == GROUP { ("IM_GROUP", "imGroupOpen") } else { ("IM_ROBOT", "imRobotOpen") };
            assert!(kind == model.0 && body[format!("{}SpaceModel", model.1)].is_object());
            assert_eq!(body[format!("{}DeliverModel", model.1)]["robotCode"], CLIENT);
            let template = text(&body["cardTemplateId"]);
            let (markdown, card) = (text(&data[variable(&template)]), body["outTrackId"].clone());
            self.show(&template, chat, Sent { markdown, card, is_unfinished: true, ..Sent::default() });
            return done(json!({"success": true, "result": {"deliverResults": [{"success": true}]}}));
        }
        let Some(sent) = self.sent.iter_mut().find(|sent| method == "PUT" && sent.card == body["outTrackId"]) else {
            return refused(400, "param.cardNotExist", "the card does not exist");
        };
        sent.revisions += 1;
        if path == "/v1.0/card/streaming" {
            assert!(body["key"] == variable(&sent.route) && body["isFull"] == true && body["guid"].is_string());
            sent.markdown = text(&body["content"]);
        } else {
            (sent.markdown, sent.is_unfinished) = (text(&data[variable(&sent.route)]), data["flowStatus"] != "3");
        }
        done(json!({"success": true, "result": true}))
    }
}
