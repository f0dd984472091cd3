//! The routes under `/v1`, by resource.

use http::Method;

use super::endpoint::{Call, Table};
use super::input::Nothing;
use super::reply::{One, Put};
use super::route::Route;
use crate::model::limits;
use crate::service::access::*;

/// A call with a query of type `Q`, and no body.
type Query<N, Q> = Call<N, Nothing, Q>;

pub fn add_all(table: &mut Table) {
    events(table);
    jobs(table);
    webhooks(table);
    deliveries(table);
    keys(table);
    tenants(table);
    pipelines(table);
    sources(table);
    portal_links(table);
}

#[rustfmt::skip]
fn events(table: &mut Table) {
    table.add(Route::once(&[202], "/v1/events", "Publish an event"),
        |c: Call<Publishing, _>| async move { c.permit.publish(c.body, c.idempotency).await });
    table.add(Route { body_limit: limits::BATCH_BYTES, ..Route::once(&[202], "/v1/events/batch", "Publish a batch") },
        |c: Call<Publishing, _>| async move { c.permit.publish_batch(c.body, c.idempotency).await });
    table.add(Route::list("/v1/events", "List or follow events"),
        |c: Query<ReadEvents, _>| async move { c.permit.list(c.query, c.window).await });
    table.add(Route::get("/v1/events/{id}", "Get an event"),
        |c: Call<ReadEvents>| async move { c.permit.get(c.id).await.map(One) });
    table.add(Route::delete("/v1/events/{id}", "Erase an event"),
        |c: Call<Publishing>| async move { c.permit.erase_event(c.id).await });
    table.add(Route::list("/v1/events/{id}/deliveries", "List an event's deliveries"),
        |c: Query<ReadEvents, _>| async move { c.permit.deliveries(c.id, c.query, c.window).await });
}

#[rustfmt::skip]
fn jobs(table: &mut Table) {
    table.add(Route::once(&[201], "/v1/jobs", "Submit a job"),
        |c: Call<SubmitJobs, _>| async move { c.permit.submit(c.body, c.idempotency).await });
    table.add(Route::list("/v1/jobs", "List jobs"),
        |c: Query<ReadJobs, _>| async move { c.permit.list(c.query, c.window).await });
    table.add(Route::get("/v1/jobs/{id}", "Get or wait for a job"),
        |c: Query<ReadJobs, _>| async move { c.permit.get(c.id, c.query).await.map(One) });
    table.add(Route::delete("/v1/jobs/{id}", "Erase a job"),
        |c: Call<Publishing>| async move { c.permit.erase_job(c.id).await });
    table.add(Route::post("/v1/jobs/{id}/succeed", "End a job as succeeded"),
        |c: Call<Publishing, _>| async move { c.permit.succeed(c.id, c.body).await.map(One) });
    table.add(Route::post("/v1/jobs/{id}/fail", "End a job as failed"),
        |c: Call<Publishing, _>| async move { c.permit.fail(c.id, c.body).await.map(One) });
    table.add(Route::post("/v1/jobs/{id}/cancel", "Cancel a job"),
        |c: Call<SubmitJobs>| async move { c.permit.cancel(c.id).await.map(One) });
    table.add(Route::list("/v1/jobs/{id}/webhook-logs", "List a job's callback attempts"),
        |c: Call<ReadJobs>| async move { c.permit.logs(c.id, c.window).await });
}

#[rustfmt::skip]
fn webhooks(table: &mut Table) {
    table.add(Route::once(&[201], "/v1/webhooks", "Create a webhook"),
        |c: Call<ManageWebhooks, _>| async move { c.permit.create(c.body, c.idempotency).await });
    table.add(Route::list("/v1/webhooks", "List webhooks"),
        |c: Call<ReadWebhooks>| async move { c.permit.list(c.window).await });
    table.add(Route::get("/v1/webhooks/{id}", "Get a webhook"),
        |c: Call<ReadWebhooks>| async move { c.permit.get(c.id).await.map(One) });
    table.add(Route::patch("/v1/webhooks/{id}", "Change a webhook"),
        |c: Call<ManageWebhooks, _>| async move { c.permit.change(c.id, c.body).await.map(One) });
    table.add(Route::delete("/v1/webhooks/{id}", "Delete a webhook"),
        |c: Call<ManageWebhooks>| async move { c.permit.delete(c.id).await });
    table.add(Route::once(&[200], "/v1/webhooks/{id}/rotate-secret", "Rotate a webhook's secret"),
        |c: Call<ManageWebhooks, _>| async move { c.permit.rotate_secret(c.id, c.body, c.idempotency).await });
    table.add(Route::post("/v1/webhooks/{id}/test", "Test a webhook"),
        |c: Call<ManageWebhooks, _>| async move { c.permit.test(c.id, c.body).await.map(One) });
    table.add(Route::once(&[202], "/v1/webhooks/{id}/replay", "Replay a webhook's history"),
        |c: Call<ManageWebhooks, _>| async move { c.permit.replay(c.id, c.body, c.idempotency).await });
    table.add(Route::list("/v1/webhooks/{id}/deliveries", "List a webhook's deliveries"),
        |c: Query<ReadWebhooks, _>| async move { c.permit.deliveries(Some(c.id), c.query, c.window).await });
}

#[rustfmt::skip]
fn deliveries(table: &mut Table) {
    table.add(Route::list("/v1/deliveries", "List deliveries"),
        |c: Query<ReadWebhooks, _>| async move { c.permit.deliveries(None, c.query, c.window).await });
    table.add(Route::get("/v1/deliveries/{id}", "Get a delivery"),
        |c: Call<ReadWebhooks>| async move { c.permit.delivery(c.id).await.map(One) });
    table.add(Route::once(&[202], "/v1/deliveries/{id}/retry", "Retry a delivery"),
        |c: Call<ManageWebhooks>| async move { c.permit.retry(c.id, c.idempotency).await });
}

#[rustfmt::skip]
fn keys(table: &mut Table) {
    table.add(Route::once(&[201], "/v1/keys", "Create a key"),
        |c: Call<ManageKeys, _>| async move { c.permit.create(c.body, c.idempotency).await });
    table.add(Route::list("/v1/keys", "List keys"),
        |c: Query<ReadKeys, _>| async move { c.permit.list(c.query, c.window).await });
    table.add(Route::get("/v1/keys/{id}", "Get a key"),
        |c: Call<ReadKeys>| async move { c.permit.get(c.id).await.map(One) });
    table.add(Route::patch("/v1/keys/{id}", "Change a key"),
        |c: Call<ManageKeys, _>| async move { c.permit.change(c.id, c.body).await.map(One) });
    table.add(Route::delete("/v1/keys/{id}", "Delete a key"),
        |c: Call<ManageKeys>| async move { c.permit.delete(c.id).await });
    table.add(Route::get("/v1/keys/{id}/secret", "Get a key's secret"),
        |c: Call<ManageKeys>| async move { c.permit.secret(c.id).await.map(One) });
    table.add(Route::once(&[200], "/v1/keys/{id}/rotate-secret", "Rotate a key's secret"),
        |c: Call<ManageKeys, _>| async move { c.permit.rotate_secret(c.id, c.body, c.idempotency).await });
}

#[rustfmt::skip]
fn tenants(table: &mut Table) {
    table.add(Route { method: Method::PUT, statuses: &[200, 201], ..Route::get("/v1/tenants/{id}", "Create or change a tenant") },
        |c: Call<ManageTenants, _>| async move { c.permit.put(c.id, c.body).await.map(Put) });
    table.add(Route::list("/v1/tenants", "List tenants"),
        |c: Call<ReadTenants>| async move { c.permit.list(c.window).await });
    table.add(Route::get("/v1/tenants/{id}", "Get a tenant"),
        |c: Call<ReadTenants>| async move { c.permit.get(c.id).await.map(One) });
    table.add(Route::delete("/v1/tenants/{id}", "Erase a tenant"),
        |c: Call<ManageTenants>| async move { c.permit.delete(c.id).await });
    table.add(Route::get("/v1/tenants/{id}/secret", "Get a tenant's secret"),
        |c: Call<ManageTenants>| async move { c.permit.secret(c.id).await.map(One) });
    table.add(Route::once(&[200], "/v1/tenants/{id}/rotate-secret", "Rotate a tenant's secret"),
        |c: Call<ManageTenants, _>| async move { c.permit.rotate_secret(c.id, c.body, c.idempotency).await });
}

#[rustfmt::skip]
fn pipelines(table: &mut Table) {
    table.add(Route::once(&[201], "/v1/pipelines", "Create a pipeline"),
        |c: Call<ManagePipelines, _>| async move { c.permit.create(c.body, c.idempotency).await });
    table.add(Route::list("/v1/pipelines", "List pipelines"),
        |c: Call<ReadPipelines>| async move { c.permit.list(c.window).await });
    table.add(Route::get("/v1/pipelines/{id}", "Get a pipeline"),
        |c: Call<ReadPipelines>| async move { c.permit.get(c.id).await.map(One) });
    table.add(Route::patch("/v1/pipelines/{id}", "Change a pipeline"),
        |c: Call<ManagePipelines, _>| async move { c.permit.change(c.id, c.body).await.map(One) });
    table.add(Route::delete("/v1/pipelines/{id}", "Delete a pipeline"),
        |c: Call<ManagePipelines>| async move { c.permit.delete(c.id).await });
}

#[rustfmt::skip]
fn sources(table: &mut Table) {
    table.add(Route::once(&[201], "/v1/sources", "Create a source"),
        |c: Call<ManageSources, _>| async move { c.permit.create(c.body, c.idempotency).await });
    table.add(Route::list("/v1/sources", "List sources"),
        |c: Call<ReadSources>| async move { c.permit.list(c.window).await });
    table.add(Route::get("/v1/sources/{id}", "Get a source"),
        |c: Call<ReadSources>| async move { c.permit.get(c.id).await.map(One) });
    table.add(Route::patch("/v1/sources/{id}", "Change a source"),
        |c: Call<ManageSources, _>| async move { c.permit.change(c.id, c.body).await.map(One) });
    table.add(Route::delete("/v1/sources/{id}", "Delete a source"),
        |c: Call<ManageSources>| async move { c.permit.delete(c.id).await });
}

#[rustfmt::skip]
fn portal_links(table: &mut Table) {
    table.add(Route::once(&[201], "/v1/portal-links", "Create a portal link"),
        |c: Call<ManagePortals, _>| async move { c.permit.create(c.body, c.idempotency).await });
    table.add(Route::delete("/v1/portal-links", "Revoke all portal links"),
        |c: Call<ManagePortals>| async move { c.permit.revoke_all().await });
}
