//! The OpenAPI document, put together from the same table and types that serve the routes.

use serde_json::{Value, json};
use utoipa::openapi::path::ParameterIn;
use utoipa::{IntoParams, ToSchema};

use super::reply::ProblemBody;

pub struct Document(Value);

/// One route.
pub struct Operation<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub summary: &'a str,
    /// Who may call it. `None` if it needs no key.
    pub access: Option<String>,
    pub parameters: Vec<Value>,
    /// The body's schema, and whether a body is required.
    pub body: Option<(Value, bool)>,
    pub statuses: &'a [u16],
    /// The media type and schema of a success.
    pub reply: Option<(&'a str, Value)>,
}

impl Document {
    pub fn new() -> Self {
        Self(json!({
            "openapi": "3.1.0",
            "info": {
                "title": "Sealpost",
                "version": env!("CARGO_PKG_VERSION"),
                "description": "Signs, delivers and retries events and job callbacks. A 2xx to a write means that it is on disk.",
                "license": {"name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE")},
            },
            "security": [{"key": []}],
            "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
        }))
    }

    /// Adds a type, and those that it refers to, to the components.
    pub fn reference<T: ToSchema>(&mut self) -> Value {
        let mut schemas = vec![(T::name().into_owned(), T::schema())];
        T::schemas(&mut schemas);
        for (name, schema) in schemas {
            self.0["components"]["schemas"][name] = without_optional_json(json!(schema));
        }
        json!({"$ref": format!("#/components/schemas/{}", T::name())})
    }

    pub fn add(&mut self, mut route: Operation<'_>) {
        let words = route.summary.split(|c: char| !c.is_ascii_alphanumeric());
        let id: Vec<&str> = words.filter(|word| !["", "a", "an", "the", "s"].contains(word)).collect();
        let tag = route.path.strip_prefix("/v1/").and_then(|rest| rest.split('/').next()).unwrap_or("server");
        if route.path.contains("{id}") {
            route.parameters.insert(
                0,
                json!({"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}),
            );
        }
        let problem = json!({"application/problem+json": {"schema": self.reference::<ProblemBody<'_>>()}});
        let mut operation = json!({
            "operationId": id.join("_").to_ascii_lowercase(),
            "summary": route.summary,
            "tags": [tag],
            "parameters": route.parameters,
            "responses": {"default": {"description": "A refusal. Nothing was changed.", "content": problem}},
        });
        match route.access {
            Some(access) => operation["description"] = format!("Needs {access}.").into(),
            None => operation["security"] = json!([]),
        }
        if let Some((schema, required)) = route.body {
            operation["requestBody"] =
                json!({"required": required, "content": {"application/json": {"schema": schema}}});
        }
        for status in route.statuses {
            let response = &mut operation["responses"][status.to_string()];
            response["description"] =
                http::StatusCode::from_u16(*status).ok().and_then(|it| it.canonical_reason()).into();
            if let Some((media_type, schema)) = route.reply.as_ref().filter(|_| *status != 204) {
                response["content"][media_type]["schema"] = schema.clone();
            }
        }
        self.0["paths"][route.path][route.method.to_ascii_lowercase()] = operation;
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", self.0)
    }
}

pub fn query_parameters<T: IntoParams>() -> impl Iterator<Item = Value> {
    T::into_params(|| Some(ParameterIn::Query)).into_iter().map(|parameter| json!(parameter))
}

pub fn header_parameter(name: &str, description: &str) -> Value {
    json!({"name": name, "in": "header", "description": description, "schema": {"type": "string"}})
}

/// utoipa writes an `Option<Json>` as exactly one of any value and null. Null is both, so it would be invalid.
fn without_optional_json(mut schema: Value) -> Value {
    let is_json = |choice: &&Value| choice["$ref"] == "#/components/schemas/Json";
    if let Some(json) = schema["oneOf"].as_array().and_then(|choices| choices.iter().find(is_json)).cloned() {
        let fields = schema.as_object_mut().expect("it has a field");
        fields.remove("oneOf");
        fields.extend(json.as_object().expect("it has a field").clone());
    }
    match schema {
        Value::Object(fields) => {
            fields.into_iter().map(|(name, it)| (name, without_optional_json(it))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_optional_json).collect(),
        other => other,
    }
}
