//! The rows of `data/vendors.yaml`, and what local servers say of their windows.

use talaria::model::Vendor;

use super::*;

#[test]
fn every_row_loads_and_its_default_model_has_a_window_and_a_price() {
    assert_eq!(Vendor::all().len(), include_str!("../../../data/vendors.yaml").matches("\n- name:").count());
    for vendor in Vendor::all() {
        assert!(std::ptr::eq(Vendor::named(&vendor.name).unwrap(), vendor), "{} is listed twice", vendor.name);
        // OpenRouter's default picks a model for each request, and names its own charge.
        if vendor.model.is_some() && !vendor.local && vendor.name != "openrouter" {
            let endpoint =
                Endpoint::new(&ModelSettings { provider: vendor.name.clone(), ..Default::default() }).unwrap();
            assert!(endpoint.facts.context.is_some() && endpoint.price().is_some(), "{}", endpoint.label());
            assert_eq!(endpoint.base_url.scheme(), "https");
        }
    }
}

#[tokio::test]
async fn a_local_server_is_asked_for_its_window() {
    let listed = |key: &str, field: &str| json!([{key: "other", field: 2048}, {key: "first", field: 12_000}]);
    let ollama = json!({"models": [{"name": "first:latest", "context_length": 12_000}]});
    let servers = [
        ("llamacpp", "/props", json!({"default_generation_settings": {"n_ctx": 12_000}}), 12_000),
        ("vllm", "/v1/models", json!({"data": listed("id", "max_model_len")}), 12_000),
        ("lmstudio", "/api/v0/models", json!({"data": listed("id", "loaded_context_length")}), 12_000),
        ("ollama", "/api/ps", ollama.clone(), 12_000),
        ("ollama", "/api/ps", json!({"models": []}), 4096),
        ("custom", "/api/ps", ollama, 12_000),
    ];
    each(servers, async |(provider, path, page, window)| {
        let mut gw = prepared(provider, "first").await;
        gw.configure(json!({"model": {"context_length": null}}));
        gw.model.page(path, page);
        gw.run().await;
        gw.ask(dm(ANA, "hi")).await;
        // A reply may take a quarter of a small window.
        assert_eq!(gw.model.last().max_output, window / 4, "{provider}");
    })
    .await;
}
